# Any other environment: a Gymnasium id, module:Id, package.module:Class or path/to/file.py:Class.
id: null
