"""The support vector machine and its kernels."""
