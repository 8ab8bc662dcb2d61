cmake_minimum_required(VERSION 3.20)
project(aim_teleop)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(sensor_msgs REQUIRED)
find_package(std_msgs REQUIRED)

file(GLOB interfaces RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS msg/*.msg srv/*.srv)
rosidl_generate_interfaces(${PROJECT_NAME}
  ${interfaces}
  DEPENDENCIES geometry_msgs sensor_msgs std_msgs
)
if(CMAKE_UNITY_BUILD)
  # ./run asks for a unity build, which is quicker. These targets repeat static names in each file.
  set_target_properties(
    ${PROJECT_NAME}__rosidl_generator_c ${PROJECT_NAME}__rosidl_typesupport_introspection_cpp
    PROPERTIES UNITY_BUILD OFF
  )
endif()

ament_python_install_package(aim_teleop_ros)

file(GLOB executables CONFIGURE_DEPENDS scripts/*)
install(PROGRAMS ${executables} DESTINATION lib/${PROJECT_NAME})
install(PROGRAMS scripts/aim-teleop DESTINATION bin)
install(DIRECTORY config examples launch DESTINATION share/${PROJECT_NAME} PATTERN __pycache__ EXCLUDE)
install(FILES config.json requirements.txt DESTINATION share/${PROJECT_NAME})

if(BUILD_TESTING)
  find_package(launch_testing_ament_cmake REQUIRED)
  add_launch_test(test/colcon/stack.test.py
    TARGET stack
    TIMEOUT 400
    ENV ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST ROS_STATIC_PEERS=
      "CYCLONEDDS_URI=file://${CMAKE_CURRENT_SOURCE_DIR}/config/cyclonedds.xml"
  )
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
