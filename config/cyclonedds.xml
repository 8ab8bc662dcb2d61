<?xml version="1.0" encoding="UTF-8"?>
<!-- For ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST. On its own that only narrows discovery: Cyclone
     would still talk through the network's interface, and lose its peers when that goes down. -->
<CycloneDDS xmlns="https://cdds.io/config">
  <Domain>
    <General>
      <Interfaces>
        <NetworkInterface address="127.0.0.1"/>
      </Interfaces>
    </General>
  </Domain>
</CycloneDDS>
