wait: true
