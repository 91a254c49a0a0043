from nermend.cli.app import main

main()
