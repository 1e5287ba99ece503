requires: [slow]
