// The console's HTTP routes, and the token that they need.

/** @import {Routes} from './routes.js' */

export const session = {token: '', readOnly: false};

/** Takes the token or ticket out of the address, and keeps the token for this tab. */
export async function signIn() {
  const given = /^#(?:token|ticket)=(.*)/.exec(location.hash);
  if (given) history.replaceState(null, '', '#/map');
  session.token = given?.[1] ?? sessionStorage.getItem('token') ?? '';
  if (!session.token) throw new Error('Open the link that “softib console” printed: it has the token.');
  const {token, read_only: readOnly} = await call('session', {});
  Object.assign(session, {token, readOnly});
  sessionStorage.setItem('token', token);
}

/**
 * @param {string} name
 * @param {unknown} request
 * @param {AbortSignal} [signal]
 */
export async function post(name, request, signal) {
  const headers = {Authorization: `Bearer ${session.token}`};
  const response = await fetch(`v1/${name}`, {method: 'POST', headers, body: JSON.stringify(request), signal}).catch((error) => {
    throw signal?.aborted ? error : new Error('The console does not answer. It ends when the fabric does.');
  });
  if (!response.ok) throw new Error((await response.json()).error);
  return response;
}

/**
 * Go sends an empty list as null.
 * @param {any} value
 */
function withLists(value) {
  if (typeof value !== 'object') return value;
  for (const key in value) value[key] = withLists(value[key]);
  return value ?? [];
}

/**
 * @template {keyof Routes} Name
 * @param {Name} name
 * @param {Routes[Name][0]} request
 * @param {AbortSignal} [signal]
 * @returns {Promise<Routes[Name][1]>}
 */
export async function call(name, request, signal) {
  return withLists(await (await post(name, request, signal)).json());
}
