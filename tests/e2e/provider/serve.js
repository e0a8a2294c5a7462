// An OpenID provider on loopback: node serve.js PORT REDIRECT_URI. Any password works, and `ana+shop` is the user
// `ana+shop` in the group `shop`. It demands PKCE, and gives the groups only through UserInfo.
import Provider from "oidc-provider";

const [port, redirectUri] = process.argv.slice(2);
const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients: [{ client_id: "argoview", client_secret: "client-secret", redirect_uris: [redirectUri] }],
  claims: { openid: ["sub"], email: ["email"], groups: ["groups"] },
  pkce: { required: () => true },
  findAccount: (_, sub) => ({
    accountId: sub,
    claims: () => ({ sub, email: `${sub.split("+")[0]}@example.com`, groups: sub.split("+").slice(1) }),
  }),
});

// Its stock pages ask another host for a font.
provider.use(async (context, next) => {
  await next();
  if (typeof context.body === "string") context.body = context.body.replace(/@import url\(.*?\);/g, "");
});
provider.listen(Number(port), "127.0.0.1");
