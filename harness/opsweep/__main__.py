from opsweep.cli import main

raise SystemExit(main())
