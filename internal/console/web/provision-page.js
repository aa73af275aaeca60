// Tenants, partitions, guests and QoS.

import {call} from './api.js';
import {button, choice, field, form, hostField, number, words} from './controls.js';
import {card, h, notify, wide} from './dom.js';
import {hex} from './format.js';
import {someOf, table} from './lists.js';
import {polled} from './poll.js';
import {qosCard} from './qos-card.js';

/** @param {AbortSignal} signal */
function tenants(signal) {
  const list = polled(signal, 3000, async () => table(['Tenant', 'P_Key', 'Hosts', 'Guests', 'VLAN', 'Virtual NICs', ''], (await call('tenants', {}, signal)).map((t) => [
    t.name, t.pkey, someOf(t.hosts), someOf(t.guests), t.vlan || '', someOf(t.vnics.map((nic) => `${nic.host} ${nic.address ?? nic.mac}`)),
    button('Delete', async () => confirm(`Delete ${t.name}, with its guests and NICs?`) && call('tenants/delete', {name: t.name}), {of: t.name}),
  ]), 'There are no tenants.'));
  const create = form('Create tenant', async ({name, hosts, guests, vlan, subnet, exclusive}) => {
    await call('tenants/create', {name, hosts: words(hosts), guests_on: words(guests), vlan: number(vlan), subnet: subnet || undefined, exclusive: !!exclusive});
    create.reset();
    notify(`The tenant ${name} is ready.`);
  }, [
    field('Name', 'name', {required: true}), field('Member hosts', 'hosts', {placeholder: 'HOST HOST…'}), field('New guests on', 'guests', {placeholder: 'HOST HOST…'}),
    field('VLAN', 'vlan', {placeholder: 'none', title: 'The fabric must have isolated hosts'}),
    field('Subnet for its NICs', 'subnet', {placeholder: 'none'}),
    field('Exclusive', 'exclusive', {type: 'checkbox', title: 'The key comes first, and members are limited in the default partition'}),
  ]);
  return wide(card('Tenants', 'A partition with its virtual adapters, virtual NICs and gateway VLAN, in one step.', list, create));
}

/** @param {AbortSignal} signal */
function partitions(signal) {
  const list = polled(signal, 3000, async () => table(['Partition', 'P_Key', 'SL', 'Full members', 'Limited members', ''], (await call('partitions', {}, signal)).map((p) => [
    p.name, p.pkey, p.sl, someOf(p.full), someOf(p.limited),
    p.tenant ? h('span', {className: 'dim'}, 'a tenant’s') :
      p.pkey !== '0x7fff' && button('Delete', async () => confirm(`Delete the partition ${p.name}?`) && call('partitions/delete', p.pkey), {of: p.name}),
  ])));
  const members = {placeholder: 'node[1-4], ALL_CAS…'};
  return wide(card('Partitions', 'Two limited members cannot talk to each other.', list,
    form('Create partition', ({name, full, limited, pkey, sl}) =>
      call('partitions/create', {name, full: words(full), limited: words(limited), pkey: number(pkey), sl: number(sl)}), [
      field('Name', 'name', {required: true}), field('Full members', 'full', members), field('Limited members', 'limited'),
      field('P_Key', 'pkey', {placeholder: 'lowest free'}), field('Service level', 'sl', {placeholder: '0'}),
    ]),
    form('Set membership', ({partition, ports, place}) => call('partitions/members', {partition, ports: words(ports), place}), [
      field('Partition', 'partition', {required: true}), field('Members', 'ports', {...members, required: true}),
      choice('Membership', 'place', ['full', 'limited', 'both', 'none']),
    ])));
}

/** @param {AbortSignal} signal */
function guests(signal) {
  const list = polled(signal, 3000, async () => table(['Guest', 'On', 'State', 'P_Keys', 'QPs', ''], (await call('guests', {}, signal)).map((g) => [
    g.name, g.at, g.state, someOf(g.pkeys.map((key) => hex(key))), `${g.qps.used}/${g.qps.quota}`,
    button('Remove', () => call('guests/remove', {name: g.name}), {of: g.name}),
  ]), 'There are no guests.'));
  return card('Guests', 'Hosts that own a virtual function of another’s adapter.', list,
    form('Add guest', ({name, at}) => call('guests/add', {name, at}), [field('Name', 'name', {required: true}), hostField('On host', 'at')]));
}

/** @type {import('./main.js').Page} */
export function provisionPage(signal) {
  return {element: h('div', {className: 'cards'}, tenants(signal), partitions(signal), guests(signal), qosCard(signal))};
}
