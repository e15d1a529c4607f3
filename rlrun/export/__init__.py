"""`rlrun export`: a policy as one ONNX file."""
