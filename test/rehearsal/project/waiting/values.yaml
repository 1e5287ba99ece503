slowEnabled: true
afterSlowEnabled: true
stuckEnabled: true
afterStuckEnabled: true
unrelatedEnabled: true
stuck: { probe: 'false' }
