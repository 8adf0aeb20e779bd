"""The inference engine: frozen layers on ONNX Runtime, in int8 or fp32."""
