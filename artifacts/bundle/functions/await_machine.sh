await_machine() { until name_machines; [ -n "${!1-}" ]; do sleep 1; done; }
