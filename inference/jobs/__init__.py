"""Job handlers. These import torch, so only a worker or a command loads them."""
