# The review rules, by input and by area. `severity` is the highest that a rule reports.
# docs/review.md says what each rule detects.

source:
  Real time:
    wall-clock-interval:
      severity: warning
      principle: Intervals are measured on a monotonic clock.
      fix: Use time.monotonic() or time.perf_counter() at both ends.
    blocking-callback:
      severity: critical
      principle: Nothing blocks in a callback.
      fix: Use a timer, call_async() with a done-callback, or a worker thread.
    catch-up-loop:
      severity: warning
      principle: Missed ticks are skipped, not queued.
      fix: "Restart the schedule when late: deadline = max(deadline + period, now)."
  Frames:
    quaternion-order:
      severity: critical
      principle: A quaternion is read in the order that it was written in.
      fix: Reorder it at this boundary, or pass scalar_first=True to SciPy.
    euler-convention:
      severity: warning
      principle: Roll, pitch and yaw follow one convention throughout.
      fix: Use "ZYX" with (yaw, pitch, roll); under --angles aim, negate all three going in and out.
  Kinematics:
    clamped-discarded:
      severity: warning
      principle: A solver's report that it missed its target is passed on to the operator.
      fix: Read `clamped`, and report it or stop.
    degrees-as-radians:
      severity: critical
      principle: Calculations use angles in radians.
      fix: Convert once, with math.radians(), or pass degrees=True.
  Ordering:
    unbounded-queue:
      severity: warning
      principle: On a control path the latest value wins, and nothing queues.
      fix: "Keep only the newest value: a variable, deque(maxlen=1), or a history depth of 1."
  Numerics:
    unclamped-acos:
      severity: warning
      principle: The argument of acos or asin is held within -1 to 1.
      fix: Clamp it with max(-1.0, min(1.0, x)), or use atan2.
    unguarded-normalise:
      severity: suggestion
      principle: A length is checked for zero before it is used as a divisor.
      fix: Compare the length with a small number first, and decide what zero should mean.
    float-equality:
      severity: suggestion
      principle: Computed floats are compared within a tolerance.
      fix: Use math.isclose(), or compare the difference with a tolerance.

bag:
  Real time:
    low-rate:
      severity: warning
      principle: A control stream keeps its rate.
      fix: Take load off the machine, or move slow work out of the publisher's thread.
    tick-overrun:
      severity: warning
      principle: A tick uses at most 80% of its budget.
      fix: Give the control process a core of its own, or find what it waits for.
    burst-after-stall:
      severity: warning
      principle: Missed ticks are skipped, not queued.
      fix: After a stall, run one tick and restart the schedule from the present.
  Frames:
    missing-frame:
      severity: warning
      principle: Every frame in use is part of one tf tree.
      fix: Publish the missing transform or correct the name, and record /tf_static too.
    two-parents:
      severity: critical
      principle: A frame has one parent.
      fix: Stop one of the publishers, or have it publish the transform above that frame's root.
    non-unit-quaternion:
      severity: critical
      principle: An orientation is a quaternion of length 1.
      fix: Normalise it before publishing; no rotation is w = 1, not all zeros.
  Sensors:
    stale-state:
      severity: critical
      principle: Commands stop moving when the robot's state is not fresh.
      fix: Time the state's arrival on a monotonic clock, and brake when it is 0.5 s old.
    frozen-state:
      severity: critical
      principle: Commands stop moving when the robot's state does not respond to them.
      fix: Check that the drives are on and the driver reads them; stop on a large following error.
  Kinematics:
    joint-limit:
      severity: critical
      principle: Joints stay within their limits.
      fix: Enforce the limits in the solver, and check the units and the calibration.
    long-clamping:
      severity: warning
      principle: An operator who is told `clamped` backs off.
      fix: Show `clamped` to the operator, and bring the task within the arm's free reach.
    unreported-miss:
      severity: critical
      principle: A target is reached, or the miss is reported.
      fix: Look for an obstacle, a weak drive or a wrong model, and report the following error.
    torso-not-following:
      severity: warning
      principle: A torso that is driven follows its commands.
      fix: Free the torso and enable its drives or its controller, or launch with torso:=hold.
  State:
    stuck-state:
      severity: critical
      principle: A state ends when its cause does.
      fix: Work the state out afresh from its inputs on every tick.
    flapping-state:
      severity: warning
      principle: A state does not switch back and forth.
      fix: Debounce the clutch, or fix the drop-outs of the link or of the robot's state.
    motion-while-stopped:
      severity: critical
      principle: A released or stopped arm brakes, and then holds.
      fix: Gate the last stage on the state, and look for a second publisher of the commands.
    two-commanders:
      severity: critical
      principle: One node commands each joint.
      fix: End the other publisher, or give each stack its own namespace or ROS_DOMAIN_ID.
  Motion:
    joint-step:
      severity: critical
      principle: A joint's position is continuous.
      fix: Start from the last command and limit the rate; unwrap angles that pass a half turn.
    joint-speed:
      severity: critical
      principle: Joints keep to their speed limits.
      fix: Limit the speed in the solver, using the measured time step.
    joint-acceleration:
      severity: warning
      principle: Joints keep to their acceleration limit.
      fix: Limit the change of speed on each tick, or filter the target.
    chatter:
      severity: warning
      principle: Motion is free of oscillation.
      fix: Filter the input, lower the gain, or add damping near singularities.
  Ordering:
    stamp-backwards:
      severity: warning
      principle: A stream's stamps never go back.
      fix: Drop older messages, and look for a second publisher or a clock that is being set.
    seq-backwards:
      severity: warning
      principle: The latest packet wins.
      fix: Drop a packet whose seq is not above the last one accepted.
    backlog:
      severity: critical
      principle: "Input never queues: each tick acts on the newest packet."
      fix: Read every waiting packet before each tick, and timestamp each on arrival.
    recorder-drops:
      severity: warning
      principle: A recording holds every message, at its time.
      fix: Record again with a current recorder, on a machine and a disk that are less loaded.
    gap:
      severity: warning
      principle: A stream arrives without gaps.
      fix: Check the network, the publisher's load, and the queue depths of it and the recorder.
  Numerics:
    not-finite:
      severity: critical
      principle: NaN and infinity never leave a node.
      fix: Check values before publishing them, and find the division or acos that made this one.
