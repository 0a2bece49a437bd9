def skip_if_known_fault(device, node):
    pass
