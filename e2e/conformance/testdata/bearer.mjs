// The suite has no option for a token, so this is loaded before it and adds
// one to the requests of both HTTP clients that it uses: fetch and node:http.
import channels from 'node:diagnostics_channel';
import http from 'node:http';

const authorization = `Bearer ${process.env.MCP_BEARER}`;

channels.subscribe('undici:request:create', ({request}) => {
  request.addHeader('authorization', authorization);
});

const bareRequest = http.request;
http.request = (...args) => bareRequest(...args).setHeader('authorization', authorization);
