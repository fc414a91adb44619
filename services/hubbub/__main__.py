from hubbub.cli.main import main

main(prog_name="hubbub")
