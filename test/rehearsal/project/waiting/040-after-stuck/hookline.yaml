requires: [stuck]
