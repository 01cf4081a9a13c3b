- id: ngcflow-check
  name: ngcflow check
  description: Fail on NGC images that are untagged, floating or wrong.
  entry: ngcflow check
  language: python
  types: [text]
  require_serial: true
