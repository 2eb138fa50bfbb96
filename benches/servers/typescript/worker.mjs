// A thread that owns its data and answers queries in turn, as a database connection does.

import { parentPort, workerData } from "node:worker_threads";

parentPort.on("message", (name) => parentPort.postMessage(workerData.get(name)));
