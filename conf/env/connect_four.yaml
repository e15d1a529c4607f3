id: rlrun.worlds.games:ConnectFour
