<?xml version="1.0" encoding="UTF-8"?>
<!-- Ties Cyclone DDS to loopback, when CYCLONEDDS_URI names this file. It is not a default, because
     a Cyclone process without it cannot see one with it, even on the same machine. -->
<CycloneDDS xmlns="https://cdds.io/config">
  <Domain>
    <General>
      <Interfaces>
        <NetworkInterface address="127.0.0.1"/>
      </Interfaces>
    </General>
  </Domain>
</CycloneDDS>
