await_boot() { until docker logs "$1" 2>&1 | grep 'Multi-User System'; do sleep 0.2; done; }
