// Creating a schedule survives a lost response: the same configuration, submitted again, carries the same request id.
// A receipt is {hash, requestId} and nothing else. It is kept until a page confirms that its schedule exists.

const KEY = "synapse.schedule-receipts";
const MOST = 20;

// Storage can be switched off, full or damaged. The form then still works, without this protection.
function read() {
  try {
    return JSON.parse(localStorage.getItem(KEY)).filter((receipt) => receipt?.hash && receipt.requestId);
  } catch {
    return [];
  }
}

function write(receipts) {
  try {
    localStorage.setItem(KEY, JSON.stringify(receipts.slice(-MOST)));
  } catch (error) {
    console.warn("The receipt could not be kept.", error);
  }
}

// The id of the pending request with this hash or, if there is none, the new one offered.
export function requestIdFor({ hash, requestId }) {
  const receipts = read();
  const receipt = receipts.find((each) => each.hash === hash) ?? { hash, requestId };
  write([...receipts.filter((each) => each !== receipt), receipt]);
  return receipt.requestId;
}

const confirmed = document.querySelector("[data-confirmed-request]")?.dataset.confirmedRequest;
if (confirmed) write(read().filter((receipt) => receipt.requestId !== confirmed));
