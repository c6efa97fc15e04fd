#Requires -RunAsAdministrator
<#
.SYNOPSIS
Runs an installed station as a service, under an account that has no password and no privileges.

.EXAMPLE
.\install-service.ps1 -WinSW .\WinSW-x64.exe -Plc 192.168.0.10
#>
param(
    [Parameter(Mandatory)] [string] $WinSW,
    [string] $Installed = "$env:ProgramFiles\station",
    # The PLC's addresses, for the firewall. Without them no port is opened.
    [string[]] $Plc = @(),
    [int] $Port = 502
)
$ErrorActionPreference = 'Stop'
$cell = "$env:ProgramData\station"
$account = 'NT SERVICE\station'
$wrapper = "$Installed\station-service.exe"

function Invoke-Checked([string] $Program, [string[]] $Words) {
    & $Program @Words
    if ($LASTEXITCODE -ne 0) { throw "$Program $Words failed with status $LASTEXITCODE." }
}

if (-not (Test-Path "$cell\station.toml")) {
    Invoke-Checked "$Installed\Scripts\station.exe" @('init', $cell)
}
Copy-Item $WinSW $wrapper
Copy-Item "$PSScriptRoot\station-service.xml" $Installed
Invoke-Checked $wrapper @('install')
Invoke-Checked sc.exe @('config', 'station', 'obj=', $account)

# Every user may write under ProgramData. Leave the cell to the service, the administrators and the system.
Invoke-Checked icacls.exe @($cell, '/inheritance:r', '/grant:r',
    "${account}:(OI)(CI)M", '*S-1-5-32-544:(OI)(CI)F', '*S-1-5-18:(OI)(CI)F')

if ($Plc) {
    New-NetFirewallRule -DisplayName 'station Modbus' -Direction Inbound -Action Allow `
        -Protocol TCP -LocalPort $Port -RemoteAddress $Plc | Out-Null
}
Start-Service station
