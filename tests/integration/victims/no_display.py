# cause: no-display
# %%
import cv2
import numpy as np

# %%
cv2.imshow("picture", np.zeros((8, 8), np.uint8))  # fatal
