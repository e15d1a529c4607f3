maximize: eval/return
space: {}
