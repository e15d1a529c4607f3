id: rlrun.worlds.games:TicTacToe
