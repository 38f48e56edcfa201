// server.js FILE SESSION PER_CONNECTION
// Serves a BinaryFILE with npm's soupbintcp, hanging up after every PER_CONNECTION messages. Prints its port,
// then each login, as JSON lines.
'use strict';

const fs = require('fs');
const { Server } = require('soupbintcp');

const [path, session, perConnection] = process.argv.slice(2);

const file = fs.readFileSync(path);
const messages = [];
for (let offset = 0; offset < file.length; offset += 2 + file.readUInt16BE(offset)) {
  messages.push(file.subarray(offset + 2, offset + 2 + file.readUInt16BE(offset)));
}

const server = new Server({ host: '127.0.0.1', port: 0 }, () => console.log(server.address().port));

server.on('session', (connection) => {
  connection.on('error', (error) => console.error(error.message));
  connection.on('login', (login) => {
    console.log(JSON.stringify(login));
    const start = login.requestedSequenceNumber - 1;
    const end = start + Number(perConnection);
    connection.accept({ session, sequenceNumber: start + 1 });
    messages.slice(start, end).forEach((message) => connection.send(message));
    if (end >= messages.length) {
      connection.ending();
    }
    connection.end();
  });
});
