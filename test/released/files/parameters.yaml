/ee_targets_ingress:
  ros__parameters:
    anchor: on_reset
    assume_clutch: false
    bind: 127.0.0.1
    frame_aliases:
    - ''
    key_file: ''
    port: 9425
    replay: false
    robot: r1
    start_type_description_service: true
    state_port: 9426
    timeout: 0.5
    use_sim_time: false

/pose_filter:
  ros__parameters:
    adaptive_angular_beta: 30.0
    adaptive_cutoff: 1.1
    adaptive_linear_beta: 150.0
    catch_up_angular_speed: 1.0
    catch_up_linear_speed: 0.15
    filter: adaptive
    fixtures: fixtures.yaml
    grip_deadband: 0.02
    grip_time_constant: 0.047
    orientation_time_constant: 0.075
    position_time_constant: 0.075
    robot: r1
    start_type_description_service: true
    timeout: 0.5
    use_sim_time: false

/arm_ik:
  ros__parameters:
    free_angular_speed: 3.0
    free_linear_speed: 0.3
    insert_angular_speed: 0.5
    insert_linear_speed: 0.1
    precision_angular_speed: 0.3
    precision_linear_speed: 0.05
    record_ticks: false
    robot: r1
    rotate_angular_speed: 1.5
    start_type_description_service: true
    timeout: 0.5
    use_sim_time: false

