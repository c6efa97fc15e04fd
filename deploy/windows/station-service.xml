<?xml version="1.0" encoding="UTF-8"?>
<!-- For WinSW 2. install-service.ps1 puts this and the wrapper in the folder that the station is installed in. -->
<service>
  <id>station</id>
  <name>Machine vision station</name>
  <description>Locates and inspects parts for a PLC or a robot.</description>
  <executable>%BASE%\Scripts\station.exe</executable>
  <arguments>run --service --config "%ProgramData%\station\station.toml"</arguments>
  <workingdirectory>%ProgramData%\station</workingdirectory>
  <env name="NUMBA_CACHE_DIR" value="%ProgramData%\station\cache"/>
  <env name="PYTHONUTF8" value="1"/>
  <startmode>Automatic</startmode>
  <depend>Tcpip</depend>

  <!-- The station exits with status 1 once its cycle worker has hung for 30 s. -->
  <onfailure action="restart" delay="5 sec"/>
  <!-- Ctrl-C goes to the controller, which stops the stage and darkens the lights before it ends its children. -->
  <stopparentprocessfirst>true</stopparentprocessfirst>
  <stoptimeout>30 sec</stoptimeout>

  <logpath>%ProgramData%\station\service-logs</logpath>
  <log mode="roll-by-size">
    <sizeThreshold>10240</sizeThreshold>
    <keepFiles>4</keepFiles>
  </log>
</service>
