from studyapp.config.cli import main

main()
