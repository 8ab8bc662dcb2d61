# For senders that mean base_link by `torso`, aim the last link itself rather than the tool point,
# and may send no clutch:  ./run params_file:=config/legacy_senders.yaml
/**:
  ros__parameters:
    assume_clutch: true
    frame_aliases:
      - torso=base_link
      - left_gripper_tcp=left_arm_link6
      - right_gripper_tcp=right_arm_link6
