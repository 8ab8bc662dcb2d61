<?xml version="1.0" encoding="UTF-8"?>
<!-- Has a process take its topics over UDP, not shared memory. Frozen at the wrong moment, a
     shared-memory subscriber holds a lock on which its publishers wait for up to a second. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <participant profile_name="aim_teleop" is_default_profile="true">
    <rtps>
      <defaultUnicastLocatorList>
        <locator><udpv4/></locator>
      </defaultUnicastLocatorList>
      <!-- Two processes that miss each other's first announcements otherwise meet only after 3 s,
           and a recorder loses what is sent meanwhile. -->
      <builtin>
        <discovery_config>
          <initialAnnouncements>
            <count>50</count>
            <period><sec>0</sec><nanosec>100000000</nanosec></period>
          </initialAnnouncements>
        </discovery_config>
      </builtin>
    </rtps>
  </participant>
  <!-- Room for the ticks that a recorder has yet to fetch; the default is 400. -->
  <data_writer profile_name="aim_teleop" is_default_profile="true">
    <topic>
      <resourceLimitsQos>
        <max_samples>5000</max_samples>
        <max_instances>1</max_instances>
        <max_samples_per_instance>5000</max_samples_per_instance>
      </resourceLimitsQos>
    </topic>
  </data_writer>
</profiles>
