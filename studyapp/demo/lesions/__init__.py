"""Generated lesions: layers of pigment, blood and keratin, photographed in two ways. No Django here."""
