#!/usr/bin/env python
from studyapp.config.cli import main

if __name__ == "__main__":
    main()
