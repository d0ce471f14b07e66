"""The paper's systems, figures and conclusions."""

from veilcam_lab.papers.results import Claim, Tables

ADGAN, SINGLE_D, UNIT_PRI = "ADGAN", "single-D", "UNIT+pri"
PIX2PIX, PIX2PIX_PRI = "pix2pix", "pix2pix+pri"
SYSTEMS = [PIX2PIX, PIX2PIX_PRI, UNIT_PRI, ADGAN, SINGLE_D]
RAW, VEILCAM = "raw", "veilcam"
LABELLED, UNLABELLED = "labelled", "unlabelled"
PLACE, KID = "place found", "KID"

# Tables II and IV on Cityscapes, then Table III on Street View; in SYSTEMS' order.
_PERCENT: dict[str, dict[str, tuple[float, ...]]] = {
    LABELLED: {
        "global accuracy": (85.04, 50.92, 47.67, 76.52, 75.19),
        "sensitive accuracy": (84.91, 46.80, 35.33, 64.65, 64.03),
        "non-sensitive accuracy": (84.93, 59.56, 55.54, 81.91, 80.11),
        "global IoU": (36.45, 10.16, 8.46, 22.36, 19.87),
        "sensitive IoU": (36.31, 7.45, 6.34, 11.75, 10.46),
        "non-sensitive IoU": (36.65, 14.21, 10.53, 29.93, 26.75),
    },
    UNLABELLED: {
        "global accuracy": (82.75, 59.87, 31.70, 72.31),
        "sensitive accuracy": (83.07, 58.25, 25.05, 62.82),
        "non-sensitive accuracy": (82.73, 66.69, 34.69, 78.97),
        "global IoU": (29.65, 11.01, 5.52, 18.37),
        "sensitive IoU": (30.13, 8.71, 3.27, 13.40),
        "non-sensitive IoU": (29.74, 13.81, 6.54, 21.89),
    },
}
FIGURES: Tables = {
    (table, row, system): value / 100
    for table, rows in _PERCENT.items()
    for row, values in rows.items()
    for system, value in zip(SYSTEMS, values, strict=False)
}

_ORDERS = [  # in this row, the first system's figure is above the second's
    ("pix2pix is more useful than ADGAN", "non-sensitive accuracy", PIX2PIX, ADGAN),
    ("ADGAN hides more of the buildings than pix2pix", "sensitive accuracy", PIX2PIX, ADGAN),
    ("ADGAN is more useful than pix2pix+pri", "non-sensitive accuracy", ADGAN, PIX2PIX_PRI),
    ("ADGAN is more useful than UNIT+pri", "non-sensitive accuracy", ADGAN, UNIT_PRI),
    ("pix2pix+pri hides more than ADGAN", "sensitive accuracy", ADGAN, PIX2PIX_PRI),
    ("UNIT+pri hides more than ADGAN", "sensitive accuracy", ADGAN, UNIT_PRI),
    ("Two discriminators beat one", "global IoU", ADGAN, SINGLE_D),
    ("ADGAN looks more real than pix2pix+pri", KID, PIX2PIX_PRI, ADGAN),
    ("ADGAN looks more real than UNIT+pri", KID, UNIT_PRI, ADGAN),
]
CLAIMS = [
    *(
        Claim(text, (table, row, above), (table, row, below))
        for table in _PERCENT
        for text, row, above, below in _ORDERS
    ),
    *(
        # The paper never tests its aim, so it is held to the audit's limit.
        Claim("ADGAN hides the place (to 1/4 of raw)", (t, PLACE, RAW), (t, PLACE, ADGAN), 1 / 4)
        for t in _PERCENT
    ),
]
