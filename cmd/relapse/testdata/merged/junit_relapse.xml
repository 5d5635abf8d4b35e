<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="3" failures="0" errors="1" skipped="2" time="0">
  <testsuite name="big@recent v1.33.4 → v1.34.3" tests="3" failures="0" errors="1" skipped="2" time="0">
    <testcase name="big@recent v1.33.4 → v1.34.3 control" classname="big@recent v1.33.4 → v1.34.3" time="0">
      <error message="skipped: the host lacks 64 CPUs (it has 2)"></error>
      <system-out>  control   skipped: the host lacks 64 CPUs (it has 2)&#xA;</system-out>
    </testcase>
    <testcase name="big@recent v1.33.4 → v1.34.3 fault" classname="big@recent v1.33.4 → v1.34.3" time="0">
      <skipped message="skipped: the host lacks 64 CPUs (it has 2)"></skipped>
      <system-out>  fault     skipped: the host lacks 64 CPUs (it has 2)&#xA;</system-out>
    </testcase>
    <testcase name="big@recent v1.33.4 → v1.34.3 recovery" classname="big@recent v1.33.4 → v1.34.3" time="0">
      <skipped message="skipped: the host lacks 64 CPUs (it has 2)"></skipped>
      <system-out>  recovery  skipped: the host lacks 64 CPUs (it has 2)&#xA;</system-out>
    </testcase>
  </testsuite>
</testsuites>
