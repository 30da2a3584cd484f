// A site with oidc-provider: oidc_site.mjs LIBRARY PORT SECRET CALLBACK...
import { readFileSync } from "node:fs";

const [library, port, secret, ...callbacks] = process.argv.slice(2);
const { default: Provider } = await import(library);
const client = (id, ...grants) => ({
  client_id: id, client_secret: secret, redirect_uris: callbacks, grant_types: ["authorization_code", ...grants],
});
const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients: [client("xunmi", "refresh_token"), client("brief")],
  claims: { openid: ["sub"], profile: ["preferred_username", "name"], groups: ["groups"] },
  pkce: { required: () => true },
  issueRefreshToken: (context, client) => client.grantTypeAllowed("refresh_token"),
  rotateRefreshToken: true,
  findAccount(context, sub) {
    const claims = JSON.parse(readFileSync("users.json"))[sub];
    return claims ? { accountId: sub, claims: () => ({ sub, ...claims }) } : undefined;
  },
});
// Its pages would fetch a font from the Internet.
provider.use(async (context, next) => {
  await next();
  if (typeof context.body === "string") context.body = context.body.replace(/@import url\(.*?\);/, "");
});
provider.listen(Number(port), "127.0.0.1");
