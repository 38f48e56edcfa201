// client.js PORT USER PASSWORD SEQ
// Logs in with npm's soupbintcp. Writes the session to standard output as a BinaryFILE, and the answer to its
// login to standard error as JSON.
'use strict';

const { Client } = require('soupbintcp');

const [port, username, password, seq] = process.argv.slice(2);
const records = [];

const client = new Client({ host: '127.0.0.1', port: Number(port) }, () => {
  client.login({ username, password, requestedSession: '', requestedSequenceNumber: Number(seq) });
});

client.on('accept', (answer) => console.error(JSON.stringify(answer)));

client.on('reject', (answer) => {
  console.error(JSON.stringify(answer));
  client.end();
});

client.on('message', (message) => {
  records.push(Buffer.from([message.length >> 8, message.length & 255]), message);
});

client.on('ending', () => {
  process.stdout.write(Buffer.concat(records));
  client.end();
});
