rosbag2_bagfile_information:
  version: 9
  storage_identifier: mcap
  duration:
    nanoseconds: 8647578858
  starting_time:
    nanoseconds_since_epoch: 1798789706697842291
  message_count: 4944
  topics_with_message_count:
  - topic_metadata:
      name: /robot_description
      type: std_msgs/msg/String
      serialization_format: cdr
      offered_qos_profiles:
      - history: keep_last
        depth: 10
        reliability: reliable
        durability: transient_local
        deadline:
          sec: 9223372036
          nsec: 854775807
        lifespan:
          sec: 9223372036
          nsec: 854775807
        liveliness: automatic
        liveliness_lease_duration:
          sec: 9223372036
          nsec: 854775807
        avoid_ros_namespace_conventions: false
      type_description_hash: RIHS01_df668c740482bbd48fb39d76a70dfd4bd59db1288021743503259e948f6b1a18
    message_count: 1
  - topic_metadata:
      name: /tf_static
      type: tf2_msgs/msg/TFMessage
      serialization_format: cdr
      offered_qos_profiles:
      - history: keep_last
        depth: 10
        reliability: reliable
        durability: transient_local
        deadline:
          sec: 9223372036
          nsec: 854775807
        lifespan:
          sec: 9223372036
          nsec: 854775807
        liveliness: automatic
        liveliness_lease_duration:
          sec: 9223372036
          nsec: 854775807
        avoid_ros_namespace_conventions: false
      type_description_hash: RIHS01_e369d0f05a23ae52508854b66f6aa0437f3449d652e8cbf22d5abe85d020f087
    message_count: 2
  - topic_metadata:
      name: /teleop/tick_context
      type: aim_teleop/msg/TickContext
      serialization_format: cdr
      offered_qos_profiles:
      - history: keep_last
        depth: 10
        reliability: reliable
        durability: transient_local
        deadline:
          sec: 9223372036
          nsec: 854775807
        lifespan:
          sec: 9223372036
          nsec: 854775807
        liveliness: automatic
        liveliness_lease_duration:
          sec: 9223372036
          nsec: 854775807
        avoid_ros_namespace_conventions: false
      type_description_hash: RIHS01_e2850b699c19b09b8c52afc921713d08236e273cc460bbb22dd4c871b5cca527
    message_count: 853
  - topic_metadata:
      name: /teleop/tick
      type: aim_teleop/msg/Tick
      serialization_format: cdr
      offered_qos_profiles:
      - history: keep_last
        depth: 10
        reliability: reliable
        durability: transient_local
        deadline:
          sec: 9223372036
          nsec: 854775807
        lifespan:
          sec: 9223372036
          nsec: 854775807
        liveliness: automatic
        liveliness_lease_duration:
          sec: 9223372036
          nsec: 854775807
        avoid_ros_namespace_conventions: false
      type_description_hash: RIHS01_a83c30c2b6653adb63e19c77c5d6144deede968083dcc9384bac8904d981e6ee
    message_count: 853
  - topic_metadata:
      name: /teleop/status
      type: aim_teleop/msg/TeleopStatus
      serialization_format: cdr
      offered_qos_profiles:
      - history: keep_last
        depth: 10
        reliability: reliable
        durability: volatile
        deadline:
          sec: 9223372036
          nsec: 854775807
        lifespan:
          sec: 9223372036
          nsec: 854775807
        liveliness: automatic
        liveliness_lease_duration:
          sec: 9223372036
          nsec: 854775807
        avoid_ros_namespace_conventions: false
      type_description_hash: RIHS01_ae6b703509e2e439fcd8a10cd30c965fa7b71efd4209837866f3b8963ee84867
    message_count: 173
  - topic_metadata:
      name: /diagnostics
      type: diagnostic_msgs/msg/DiagnosticArray
      serialization_format: cdr
      offered_qos_profiles:
      - history: keep_last
        depth: 10
        reliability: reliable
        durability: volatile
        deadline:
          sec: 9223372036
          nsec: 854775807
        lifespan:
          sec: 9223372036
          nsec: 854775807
        liveliness: automatic
        liveliness_lease_duration:
          sec: 9223372036
          nsec: 854775807
        avoid_ros_namespace_conventions: false
      type_description_hash: RIHS01_5a8a36efb05fb25070fa0fb3810290c0e6cd4862b54a8fb975a1ee8dc55a333e
    message_count: 30
  - topic_metadata:
      name: /joint_states
      type: sensor_msgs/msg/JointState
      serialization_format: cdr
      offered_qos_profiles:
      - history: keep_last
        depth: 10
        reliability: reliable
        durability: volatile
        deadline:
          sec: 9223372036
          nsec: 854775807
        lifespan:
          sec: 9223372036
          nsec: 854775807
        liveliness: automatic
        liveliness_lease_duration:
          sec: 9223372036
          nsec: 854775807
        avoid_ros_namespace_conventions: false
      type_description_hash: RIHS01_a13ee3a330e346c9d87b5aa18d24e11690752bd33a0350f11c5882bc9179260e
    message_count: 730
  - topic_metadata:
      name: /sim/task
      type: aim_teleop/msg/Task
      serialization_format: cdr
      offered_qos_profiles:
      - history: keep_last
        depth: 10
        reliability: reliable
        durability: transient_local
        deadline:
          sec: 9223372036
          nsec: 854775807
        lifespan:
          sec: 9223372036
          nsec: 854775807
        liveliness: automatic
        liveliness_lease_duration:
          sec: 9223372036
          nsec: 854775807
        avoid_ros_namespace_conventions: false
      type_description_hash: RIHS01_2a53da6b4d63a27586ded5bcada9183fc8c16b20593245bb53146bc4b71d9323
    message_count: 1
  - topic_metadata:
      name: /tf
      type: tf2_msgs/msg/TFMessage
      serialization_format: cdr
      offered_qos_profiles:
      - history: keep_last
        depth: 10
        reliability: reliable
        durability: volatile
        deadline:
          sec: 9223372036
          nsec: 854775807
        lifespan:
          sec: 9223372036
          nsec: 854775807
        liveliness: automatic
        liveliness_lease_duration:
          sec: 9223372036
          nsec: 854775807
        avoid_ros_namespace_conventions: false
      type_description_hash: RIHS01_e369d0f05a23ae52508854b66f6aa0437f3449d652e8cbf22d5abe85d020f087
    message_count: 426
  - topic_metadata:
      name: /joint_command
      type: sensor_msgs/msg/JointState
      serialization_format: cdr
      offered_qos_profiles:
      - history: keep_last
        depth: 10
        reliability: reliable
        durability: volatile
        deadline:
          sec: 9223372036
          nsec: 854775807
        lifespan:
          sec: 9223372036
          nsec: 854775807
        liveliness: automatic
        liveliness_lease_duration:
          sec: 9223372036
          nsec: 854775807
        avoid_ros_namespace_conventions: false
      type_description_hash: RIHS01_a13ee3a330e346c9d87b5aa18d24e11690752bd33a0350f11c5882bc9179260e
    message_count: 747
  - topic_metadata:
      name: /teleop/targets
      type: aim_teleop/msg/EeTargets
      serialization_format: cdr
      offered_qos_profiles:
      - history: keep_last
        depth: 10
        reliability: reliable
        durability: volatile
        deadline:
          sec: 9223372036
          nsec: 854775807
        lifespan:
          sec: 9223372036
          nsec: 854775807
        liveliness: automatic
        liveliness_lease_duration:
          sec: 9223372036
          nsec: 854775807
        avoid_ros_namespace_conventions: false
      type_description_hash: RIHS01_f463e1dba2ee38cae33cf6a2982edb86b609d7b2d69e1b26518b9cee8c5e104a
    message_count: 382
  - topic_metadata:
      name: /teleop/filtered_targets
      type: aim_teleop/msg/EeTargets
      serialization_format: cdr
      offered_qos_profiles:
      - history: keep_last
        depth: 10
        reliability: reliable
        durability: volatile
        deadline:
          sec: 9223372036
          nsec: 854775807
        lifespan:
          sec: 9223372036
          nsec: 854775807
        liveliness: automatic
        liveliness_lease_duration:
          sec: 9223372036
          nsec: 854775807
        avoid_ros_namespace_conventions: false
      type_description_hash: RIHS01_f463e1dba2ee38cae33cf6a2982edb86b609d7b2d69e1b26518b9cee8c5e104a
    message_count: 746
  compression_format: ''
  compression_mode: ''
  relative_file_paths:
  - bag_0.mcap
  files:
  - path: bag_0.mcap
    duration:
      nanoseconds: 8647578858
    starting_time:
      nanoseconds_since_epoch: 1798789706697842291
    message_count: 4944
  custom_data:
    sim: mujoco
    robot: r1
    scene: scene.yaml
    bind: 127.0.0.1
    port: '6105'
    state_port: '6106'
    anchor: on_reset
    assume_clutch: 'false'
    key_file: ''
    filter: lowpass
    fixtures: ''
    replay: 'false'
    controllers: ''
    controller_manager: controller_manager
    drive_lag: ''
    console: 'false'
    console_port: '8080'
    rviz: 'false'
    console_script: ''
    angles: ros
    headset: 'false'
    headset_port: '8443'
    joy: 'false'
    cameras: ''
    episodes: ''
    task: ''
    record: bag
    twin: none
    twin_config: ''
    twin_endpoint: ''
    twin_calibration: ''
    twin_units: ''
    composed: 'true'
    seed: '0'
    sim_behaviour: ideal
    isaac_path: ''
    usd: ''
    headless: 'false'
    params_file: ''
    use_sim_time: 'false'
    namespace: ''
  ros_distro: jazzy
