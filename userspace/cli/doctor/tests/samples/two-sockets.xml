<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
  <object type="Machine" os_index="0" cpuset="0x00000003" complete_cpuset="0x00000003" nodeset="0x00000003" complete_nodeset="0x00000003" allowed_cpuset="0x00000003" allowed_nodeset="0x00000003" gp_index="1">
    <object type="Package" os_index="0" cpuset="0x00000001" complete_cpuset="0x00000001" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="21">
      <object type="NUMANode" os_index="0" cpuset="0x00000001" complete_cpuset="0x00000001" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="22"/>
      <object type="PU" os_index="0" cpuset="0x00000001" complete_cpuset="0x00000001" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="23"/>
      <object type="Bridge" gp_index="17" bridge_type="0-1" depth="0" bridge_pci="0000:[00-0b]">
        <object type="Bridge" gp_index="12" bridge_type="1-1" depth="1" bridge_pci="0000:[01-09]" pci_busid="0000:00:01.0" pci_type="0604 [8086:2030] [0000:0000] 00" pci_link_speed="0.000000">
          <object type="Bridge" gp_index="11" bridge_type="1-1" depth="2" bridge_pci="0000:[02-09]" pci_busid="0000:01:00.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="0.000000">
            <object type="Bridge" gp_index="4" bridge_type="1-1" depth="3" bridge_pci="0000:[03-03]" pci_busid="0000:02:00.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="0.000000">
              <object type="PCIDev" gp_index="3" pci_busid="0000:03:00.0" pci_type="0207 [15b3:101b] [0000:0000] 00" pci_link_speed="0.000000">
                <object type="OSDev" gp_index="2" name="mlx5_0" osdev_type="3"/>
              </object>
            </object>
            <object type="Bridge" gp_index="6" bridge_type="1-1" depth="3" bridge_pci="0000:[04-04]" pci_busid="0000:02:01.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="0.000000">
              <object type="PCIDev" gp_index="5" pci_busid="0000:04:00.0" pci_type="0302 [10de:20b5] [0000:0000] 00" pci_link_speed="0.000000"/>
            </object>
            <object type="Bridge" gp_index="10" bridge_type="1-1" depth="3" bridge_pci="0000:[05-09]" pci_busid="0000:02:02.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="0.000000">
              <object type="Bridge" gp_index="9" bridge_type="1-1" depth="4" bridge_pci="0000:[06-09]" pci_busid="0000:05:00.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="0.000000">
                <object type="Bridge" gp_index="8" bridge_type="1-1" depth="5" bridge_pci="0000:[07-07]" pci_busid="0000:06:00.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="0.000000">
                  <object type="PCIDev" gp_index="7" pci_busid="0000:07:00.0" pci_type="0302 [10de:20b5] [0000:0000] 00" pci_link_speed="0.000000"/>
                </object>
              </object>
            </object>
          </object>
        </object>
        <object type="Bridge" gp_index="14" bridge_type="1-1" depth="1" bridge_pci="0000:[0a-0a]" pci_busid="0000:00:02.0" pci_type="0604 [8086:2030] [0000:0000] 00" pci_link_speed="0.000000">
          <object type="PCIDev" gp_index="13" pci_busid="0000:0a:00.0" pci_type="0302 [10de:20b5] [0000:0000] 00" pci_link_speed="0.000000"/>
        </object>
        <object type="Bridge" gp_index="16" bridge_type="1-1" depth="1" bridge_pci="0000:[0b-0b]" pci_busid="0000:00:1c.0" pci_type="0604 [8086:a190] [0000:0000] 00" pci_link_speed="0.000000">
          <object type="PCIDev" gp_index="15" pci_busid="0000:0b:00.0" pci_type="0300 [1a03:2000] [0000:0000] 00" pci_link_speed="0.000000"/>
        </object>
      </object>
      <object type="Bridge" gp_index="20" bridge_type="0-1" depth="0" bridge_pci="0000:[40-41]">
        <object type="Bridge" gp_index="19" bridge_type="1-1" depth="1" bridge_pci="0000:[41-41]" pci_busid="0000:40:00.0" pci_type="0604 [8086:2030] [0000:0000] 00" pci_link_speed="0.000000">
          <object type="PCIDev" gp_index="18" pci_busid="0000:41:00.0" pci_type="0302 [10de:20b5] [0000:0000] 00" pci_link_speed="0.000000"/>
        </object>
      </object>
    </object>
    <object type="Package" os_index="1" cpuset="0x00000002" complete_cpuset="0x00000002" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="30">
      <object type="NUMANode" os_index="1" cpuset="0x00000002" complete_cpuset="0x00000002" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="31"/>
      <object type="PU" os_index="1" cpuset="0x00000002" complete_cpuset="0x00000002" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="32"/>
      <object type="Bridge" gp_index="29" bridge_type="0-1" depth="0" bridge_pci="0000:[80-82]">
        <object type="Bridge" gp_index="25" bridge_type="1-1" depth="1" bridge_pci="0000:[81-81]" pci_busid="0000:80:00.0" pci_type="0604 [8086:2030] [0000:0000] 00" pci_link_speed="0.000000">
          <object type="PCIDev" gp_index="24" pci_busid="0000:81:00.0" pci_type="0302 [10de:20b5] [0000:0000] 00" pci_link_speed="0.000000"/>
        </object>
        <object type="Bridge" gp_index="28" bridge_type="1-1" depth="1" bridge_pci="0000:[82-82]" pci_busid="0000:80:01.0" pci_type="0604 [8086:2030] [0000:0000] 00" pci_link_speed="0.000000">
          <object type="PCIDev" gp_index="27" pci_busid="0000:82:00.0" pci_type="0207 [15b3:1003] [0000:0000] 00" pci_link_speed="0.000000">
            <object type="OSDev" gp_index="26" name="mlx4_0" osdev_type="3"/>
          </object>
        </object>
      </object>
    </object>
  </object>
</topology>
