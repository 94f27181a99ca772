<system version="1">
  <cpu numaid="0" affinity="000000ff" arch="x86_64" vendor="AuthenticAMD" familyid="143" modelid="49">
    <pci busid="0000:21:00.0" class="0x060400" vendor="0x1000" device="0xc030" link_width="16">
      <pci busid="0000:23:00.0" class="0x030200" vendor="0x10de" device="0x2330" link_width="16">
        <gpu dev="0" sm="90" rank="0" gdr="1">
          <nvlink target="0000:c5:00.0" count="4" tclass="0x068000"/>
        </gpu>
      </pci>
      <pci busid="0000:24:00.0" class="0x020700" vendor="0x15b3" device="0x1021" link_width="16">
        <nic>
          <net name="mlx5_4" dev="0" speed="400000" port="1" gdr="1"/>
          <net name="mlx5_4" dev="1" speed="400000" port="2" gdr="1"/>
        </nic>
      </pci>
      <pci busid="0000:25:00.0" class="0x060400" vendor="0x1000" device="0xc030" link_width="16">
        <pci busid="0000:27:00.0" class="0x020000" vendor="0x15b3" device="0x101d" link_width="16">
          <nic><net name="mlx5_5" dev="2" speed="100000" port="1" gdr="1"/></nic>
        </pci>
      </pci>
    </pci>
    <!-- <pci busid="0000:30:00.0" class="0x020700"/> was taken out -->
    <pci busid="0000:31:00.0" class="0x020000" vendor="0x14e4" device="0x1750" link_width="16">
      <nic><net name="bnxt_re0" dev="3" speed="200000" port="1" gdr="1"/></nic>
    </pci>
    <pci busid="0000:32:00.0" class="0x020000" vendor="0x8086" device="0x1521" link_width="4">
      <nic><net name="eno1" dev="4" speed="1000" port="0" gdr="0"/></nic>
    </pci>
  </cpu>
  <cpu numaid="1" affinity="0000ff00" arch="x86_64" vendor="AuthenticAMD" familyid="143" modelid="49">
    <pci busid="0000:A1:00.0" class="0x020700" vendor="0x15b3" device="0x1021" link_width="16"/>
  </cpu>
</system>
