# `tidemend run` downloads these two records from UHSLC. docs/catalog.md lists every key.
stations:
  dakar:
    name: Dakar
    latitude: 14.677
    longitude: -17.42
    sources:
      - {kind: uhslc, id: 223}
  pointe_noire:
    name: Pointe-Noire
    latitude: -4.8
    longitude: 11.85
    sources:
      - {kind: uhslc, id: 234}
  # Live gauges. docs/services.md gives the terms: the IOC's and Open-Meteo's free services are not for commercial use.
  # `tidemend find --near LAT,LON` gives the codes, and `tidemend probe ID` checks a station's sources.
  # dakar_live:
  #   sources:
  #     - {kind: ioc, code: daka, since: 2024-01-01}
  #   drivers:
  #     - {kind: open_meteo}
  # providence:
  #   sources:
  #     - {kind: noaa, id: 8454000, since: 2020-01-01}
  #   drivers:
  #     - {kind: open_meteo}
