"""Files in; metres and UTC out."""
