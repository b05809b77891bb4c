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
