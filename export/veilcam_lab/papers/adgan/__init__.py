"""ADGAN (Xiong et al.): its generator, baselines and tables."""
