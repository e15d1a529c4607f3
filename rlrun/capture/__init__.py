"""Running a function of tensors as fast as the machine allows. It knows nothing of any algorithm."""
