rosbag2_bagfile_information:
  version: 9
  storage_identifier: mcap
  duration:
    nanoseconds: 11017037618
  starting_time:
    nanoseconds_since_epoch: 1798789725428374844
  message_count: 6034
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
    message_count: 17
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
    message_count: 1100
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
    message_count: 642
  - topic_metadata:
      name: /cameras/left_hand/image_raw/compressed
      type: sensor_msgs/msg/CompressedImage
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
      type_description_hash: RIHS01_15640771531571185e2efc8a100baf923961a4d15d5569652e6cb6691e8e371a
    message_count: 221
  - topic_metadata:
      name: /cameras/left_hand/camera_info
      type: sensor_msgs/msg/CameraInfo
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
      type_description_hash: RIHS01_b3dfd68ff46c9d56c80fd3bd4ed22c7a4ddce8c8348f2f59c299e73118e7e275
    message_count: 221
  - topic_metadata:
      name: /cameras/right_hand/image_raw/compressed
      type: sensor_msgs/msg/CompressedImage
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
      type_description_hash: RIHS01_15640771531571185e2efc8a100baf923961a4d15d5569652e6cb6691e8e371a
    message_count: 221
  - topic_metadata:
      name: /cameras/right_hand/camera_info
      type: sensor_msgs/msg/CameraInfo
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
      type_description_hash: RIHS01_b3dfd68ff46c9d56c80fd3bd4ed22c7a4ddce8c8348f2f59c299e73118e7e275
    message_count: 221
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
    message_count: 1324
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
    message_count: 265
  - topic_metadata:
      name: /teleop/reference
      type: aim_teleop/msg/Reference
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
      type_description_hash: RIHS01_393f0add13d7363219ee2d2626168be028bd63acf5bc403236db87a0b9d6c4ac
    message_count: 655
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
    message_count: 661
  - topic_metadata:
      name: /cameras/head/image_raw/compressed
      type: sensor_msgs/msg/CompressedImage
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
      type_description_hash: RIHS01_15640771531571185e2efc8a100baf923961a4d15d5569652e6cb6691e8e371a
    message_count: 220
  - topic_metadata:
      name: /cameras/head/camera_info
      type: sensor_msgs/msg/CameraInfo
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
      type_description_hash: RIHS01_b3dfd68ff46c9d56c80fd3bd4ed22c7a4ddce8c8348f2f59c299e73118e7e275
    message_count: 220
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
    message_count: 43
  compression_format: ''
  compression_mode: ''
  relative_file_paths:
  - episode_0.mcap
  files:
  - path: episode_0.mcap
    duration:
      nanoseconds: 11017037618
    starting_time:
      nanoseconds_since_epoch: 1798789725428374844
    message_count: 6034
  custom_data:
    sim: mujoco
    robot: r1
    scene: one_gear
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
    episodes: collection
    task: seat the gear on a pin
    record: ''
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
