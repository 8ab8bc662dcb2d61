"""The last stage: measured joints, the stop, and the solver with its kernels. `arm_ik` runs them."""
