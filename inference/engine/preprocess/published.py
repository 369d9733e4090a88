"""The two steps of "Skin Cancer Detection Using Preprocessed Vision Transformers".

The paper gives the two kernels. The threshold, inpainting radius and blur are the customary ones.
"""

import cv2
import numpy as np

HAIR_THRESHOLD = 10


def hair_response(image: np.ndarray) -> np.ndarray:
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    return cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT, cv2.getStructuringElement(cv2.MORPH_RECT, (9, 9)))


def hair_mask(response: np.ndarray) -> np.ndarray:
    return response > HAIR_THRESHOLD


def inpaint(image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    return cv2.inpaint(image, mask.astype(np.uint8), 1, cv2.INPAINT_TELEA)


def lesion_response(image: np.ndarray) -> np.ndarray:
    lightness = cv2.cvtColor(image, cv2.COLOR_RGB2LAB)[..., 0]
    return 255 - cv2.GaussianBlur(lightness, (5, 5), 0)


def lesion_mask(response: np.ndarray) -> np.ndarray:
    _, mask = cv2.threshold(response, 0, 1, cv2.THRESH_BINARY | cv2.THRESH_OTSU)
    kernel = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2, 2))
    mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, kernel)
    return cv2.morphologyEx(mask, cv2.MORPH_OPEN, kernel).astype(bool)
