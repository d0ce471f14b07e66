"""The scene net, and what follows from it: which pixels are kept and how blurred."""
